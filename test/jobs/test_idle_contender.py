import json


def test_a_contender_that_never_moved_is_named_and_if_live_is_not_judged(
    scout, refused, tmp_path, monkeypatch
):
    (tmp_path / "idle.py").write_text("def policy(observation):\n    return 0 * observation.velocity\n")
    monkeypatch.chdir(tmp_path)
    for name, policy in ("a.json", "go-to-goal"), ("b.json", "idle:policy"):
        scout("evaluate", policy, "--episodes=2", f"--out={name}")
    assert "idle:policy never moved the robot" in scout("compare", "a.json", "b.json")["cautions"][0]
    saved = tmp_path / "b.json"
    saved.write_text(json.dumps(json.loads(saved.read_text()) | {"live": True}))
    assert "idle:policy was not running" in refused("compare", "a.json", "b.json")
