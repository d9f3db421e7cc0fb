# Automatic cluster detection with quantum Walrus optimisers, after band selection by BSSV.
# The paper's fitness, the adjusted Rand index, needs labels: the `guided-` entries follow it, on
# training labels only. The others use no labels.

experiments:
  - datasets: [whu-hi-longkou]
    selectors: [bssv]
    clusterers: &compared
      [walrus-qutrit, walrus-qubit, walrus-classical, kmeans, kmeans-sweep, guided-qutrit, guided-qubit, guided-classical]
    repeats: 50

clusterers:
  guided-qutrit: {method: walrus, variant: qutrit, guided_by: random}
  guided-qubit: {method: walrus, variant: qubit, guided_by: random}
  guided-classical: {method: walrus, variant: classical, guided_by: random}

budgets:
  small:
    experiments:
      - {datasets: indian-pines, selectors: bssv, clusterers: *compared, repeats: 10}
  tiny:
    experiments:
      - {datasets: indian-pines, selectors: bssv, clusterers: [walrus-qutrit, kmeans, guided-qubit], repeats: 2}
    clusterers:
      walrus-qutrit: {iterations: 3, max_samples: 500}
      guided-qubit: {iterations: 3, max_samples: 500}
      kmeans: {max_samples: 500}
