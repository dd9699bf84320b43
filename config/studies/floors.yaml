# Does training on randomised floors pay off on a slippery one?
version: 1
seeds: 8
alpha: 0.05
min_effect: 0.05

train:  # what the recipes share; any setting of `scout train`
  world: corridor
  robot: scout
  rounds: 6
  trials: 0
  episodes: 100
  hidden: [128, 128]

recipes:  # the first is A
  nominal:
    floor: nominal
  randomised:
    floor: randomised

test:
  floor: slippery
  episodes: 250
