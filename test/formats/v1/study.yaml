version: 1
seeds: 2
train: {rounds: 1, episodes: 4, hidden: [4]}
recipes:
  nominal: {floor: nominal}
  randomised: {floor: randomised}
test: {episodes: 2}
