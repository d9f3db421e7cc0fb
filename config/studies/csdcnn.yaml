# The compressed synergic network with Aquila-tuned heads, and its comparators. Needs the `deep`
# extra. The paper states no split or training settings, so they are reconstructed.

experiments:
  - datasets: [indian-pines, ksc, salinas, houston-2013]
    splits: [spatial, train-10]
    selectors: [all]
    classifiers: &compared
      [csdcnn-ao, csdcnn-alo, csdcnn-pso, csdcnn-woa, csdcnn-gwo, csdcnn, sdcnn, dcnn, rnn]
    repeats: 10

splits:
  train-10: {method: random, train: 0.1}

metric: accuracy
outliers: {share: 0}
maps: all
export:
  indian-pines: raw/all/csdcnn-ao
  ksc: raw/all/csdcnn-ao
  salinas: raw/all/csdcnn-ao
  houston-2013: raw/all/csdcnn-ao

budgets:
  small:
    experiments:
      - {datasets: indian-pines, splits: train-10, selectors: all, classifiers: *compared, repeats: 3}
    # Without compression, an epoch takes seven times as long.
    classifiers: {sdcnn: {epochs: 20}, dcnn: {epochs: 20}}
  tiny:
    datasets: {indian-pines: {max_pixels: 400}}
    experiments:
      - {datasets: indian-pines, splits: random, selectors: all, classifiers: [csdcnn-ao, csdcnn, dcnn, rnn], repeats: 1}
    classifiers: {csdcnn: {epochs: 2, patch: 4}, dcnn: {epochs: 1, patch: 4}, rnn: {epochs: 1}}
    max_evaluations: {tuning: 60}
