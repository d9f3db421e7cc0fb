# Hussein, Alkahla and Alqassab (2024): texture and SIFT features, binary PSO ∩ binary GWO, and a
# weighted vote. The paper gives no settings or split, so all of them are reconstructed.

experiments:
  - datasets: [indian-pines, ksc, botswana]
    splits: [spatial, random]
    preprocess: [raw, glrlm-sift]
    selectors: [all, hybrid, swarm-pso, swarm-gwo]
    classifiers: [ensemble, svm, knn, bayes]
    repeats: 10

selectors:
  swarm-pso: {method: wrapper, optimizer: bpso, objective: accuracy, population: 20, iterations: 50}
  swarm-gwo: {method: wrapper, optimizer: bgwo, objective: accuracy, population: 20, iterations: 50}

metric: accuracy
outliers: {share: 0}
export:
  indian-pines: glrlm-sift/hybrid/ensemble
  ksc: glrlm-sift/hybrid/ensemble
  botswana: glrlm-sift/hybrid/ensemble

budgets:
  small:
    experiments:
      - datasets: [indian-pines]
        splits: [spatial, random]
        preprocess: [raw, glrlm-sift]
        selectors: [all, hybrid]
        classifiers: [ensemble, svm, knn, bayes]
        repeats: 5
  tiny:
    datasets: {indian-pines: {max_pixels: 400}}
    experiments:
      - datasets: [indian-pines]
        splits: [spatial]
        preprocess: [glrlm-sift]
        selectors: [hybrid, swarm-pso]
        classifiers: [ensemble, bayes]
        repeats: 1
    max_evaluations: {selection: 80}
