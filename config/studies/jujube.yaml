# Liu et al. (2025): fruit varieties by an SVM, over preprocessing × CARS × four optimisers.
# The paper's scans are not public. This runs on the capture sheet in the working directory; without
# one, `bandsift run jujube` draws synthetic trays. For other data, write a config of two lines:
#   study: jujube
#   datasets: {fruit: {table: grapes.csv, label: variety}}

datasets:
  fruit: {captures: captures.csv}

experiments:
  - datasets: [fruit]
    splits: [kennard-stone, random]
    preprocess: &preprocess [raw, baseline, msc, sg1]
    selectors: [all, cars]
    classifiers: &classifiers [zebra-svm, ga-svm, pso-svm, gwo-svm, plsda]
    repeats: 10

metric: accuracy
outliers: {share: 0.05}

budgets:
  small:
    experiments:
      - datasets: [fruit]
        splits: [kennard-stone]
        preprocess: *preprocess
        selectors: [all, cars]
        classifiers: *classifiers
        repeats: 1
  tiny:
    experiments:
      - datasets: [fruit]
        splits: [kennard-stone]
        preprocess: [sg1]
        selectors: [cars]
        classifiers: *classifiers
        repeats: 1
    selectors: {cars: {runs: 20}}
    max_evaluations: {tuning: 30}
    export: {fruit: sg1/cars/gwo-svm}
    embeddings: [pca, tsne]
