"""Train a policy with Stable-Baselines3. Scout then takes it as examples/own_model.py:drive.

pip install ".[gym]" stable-baselines3
python examples/own_model.py   # writes ppo.zip in the current folder
"""

from pathlib import Path

from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecEnv, VecMonitor

import scout_learn

ROBOT, MODEL, STEPS = scout_learn.load_robot("scout"), Path("ppo.zip"), 6_000_000


def drive(observation):
    """The trained model, as a policy for `scout evaluate`, `scout score` and policy_node."""
    action, _ = model.predict(scout_learn.as_vector(observation), deterministic=True)
    return action * ROBOT.limits


class Batch(VecEnv):
    """Stable-Baselines3 has its own vector interface, which restarts an episode on the step that ends it."""

    def __init__(self, envs):
        self.envs = envs
        super().__init__(envs.num_envs, envs.single_observation_space, envs.single_action_space)

    def reset(self):
        return self.envs.reset(seed=self._seeds[0])[0]

    def step_async(self, actions):
        self.actions = actions

    def step_wait(self):
        seen, rewards, terminated, truncated, info = self.envs.step(self.actions)
        done, infos = terminated | truncated, [{} for _ in seen]
        for row in done.nonzero()[0]:
            infos[row]["terminal_observation"], infos[row]["TimeLimit.truncated"] = seen[row], truncated[row]
            infos[row]["is_success"] = info["is_success"][row]
        return self.envs.reset(options={"reset_mask": done})[0] if done.any() else seen, rewards, done, infos

    def get_attr(self, name, indices=None):
        return [getattr(self.envs, name)] * self.num_envs

    close = set_attr = env_method = env_is_wrapped = lambda *_, **__: [False]


def untrained(verbose=0):
    envs = VecMonitor(Batch(scout_learn.make_vector_env(256, world="corridor", robot=ROBOT)))
    return PPO(
        "MlpPolicy",
        envs,
        lambda left: 1e-3 * left,
        n_steps=64,
        batch_size=2048,
        n_epochs=4,
        policy_kwargs={"net_arch": [128, 128], "log_std_init": -0.7},
        seed=0,
        device="cpu",
        verbose=verbose,
    )


if __name__ == "__main__":
    if MODEL.exists():
        raise SystemExit(f"{MODEL} already exists; move it away to train again")
    untrained(verbose=1).learn(STEPS, log_interval=20).save(MODEL)
elif __name__ != "benchmark":  # imported by Scout
    model = PPO.load(MODEL, device="cpu")
