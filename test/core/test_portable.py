from scout_learn.core.portable import relative_to, without_folders


def test_paths_are_found_in_sentences_and_keys_but_topics_are_spared(tmp_path):
    (bag := tmp_path / "my bags" / "run 1").mkdir(parents=True)
    (other := tmp_path / "other.bag").touch()
    said = {str(bag): [f"skipped {bag}: no /robot1/scan in m/s, unlike '{other}' or ({other}).", 1.5]}
    assert without_folders(said) == {
        "my bags/run 1": [
            "skipped my bags/run 1: no /robot1/scan in m/s, unlike 'other.bag' or (other.bag).",
            1.5,
        ]
    }
    assert relative_to(bag, (str(bag), f"{other}:name")) == (".", "../../other.bag:name")
