# Behera, Sarangi and Mishra (2025): band selection by an enhanced Jaya algorithm.
# Fitness is measured on training pixels only. The paper states 30% training, but its all-band
# figures match 70%, so both are run.

experiments:
  - datasets: [indian-pines, pavia-university, salinas]
    splits: [train-30, train-70]
    selectors: &compared
      [all, ejaya, jaya, ga, pso, gwo, mgwo, ejaya-nobl, ejaya-nqri, ejaya-f1, ejaya-f2, ejaya-printed]
    classifiers: [knn]
    repeats: 30

splits:
  train-30: {method: random, train: 0.3}
  train-70: {method: random, train: 0.7}

selectors:
  ejaya-f1: {method: wrapper, objective: accuracy}
  ejaya-f2: {method: wrapper, objective: hausdorff}
  ejaya-printed: {method: wrapper, form: share}

metric: accuracy
outliers: {share: 0}
maps: all
export: {indian-pines: raw/ejaya/knn, pavia-university: raw/ejaya/knn, salinas: raw/ejaya/knn}

budgets:
  small:
    experiments:
      - {datasets: indian-pines, splits: train-30, selectors: *compared, classifiers: knn, repeats: 5}
      - {datasets: indian-pines, splits: train-70, selectors: [all, ejaya, jaya], classifiers: knn, repeats: 3}
  tiny:
    datasets: {indian-pines: {max_pixels: 400}}
    experiments:
      - {datasets: indian-pines, splits: train-30, selectors: *compared, classifiers: knn, repeats: 1}
    max_evaluations: {selection: 90}
