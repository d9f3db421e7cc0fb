# A bandsift study. Relative paths start at the folder where you run it.
{% if notes %}
#
# On reading the data:
{% for note in notes %}
# - {{ note }}
{% endfor %}
{% endif %}

datasets:
  {{ name }}:
{% for key, value in entry.items() %}
    {{ key }}: {{ value }}
{% endfor %}
{% if is_scene and is_quantity %}
    # ignore: [-9999]
{% elif is_scene and labelled %}
    # class_names: {1: wheat, 2: maize}
    # ignore: [255]
{% elif is_scene %}
    # labels: plots.gpkg
{% elif labelled and "sample" not in entry %}
    # If several spectra come from one fruit or specimen, name the column that they share:
    # sample: fruit
{% endif %}

# Every combination of these lists is run. Change them and run again: only what is new is computed.
experiments:
  - datasets: [{{ name }}]
{% if not labelled %}
    preprocess: [raw]  # also snv, sg1, wavelet
    selectors: [all]  # also bssv
    clusterers: [walrus, kmeans-sweep]
    repeats: 3
{% elif genuine %}
    splits: [cv]
    preprocess: [raw]  # also snv, sg1, msc
    detectors: [novelty]  # also simca

# The share of genuine samples that may be rejected. A higher one catches more of the others.
unknown: 0.01
{% else %}
{% if is_scene %}
    # `cv` holds out whole fields, and gives the score to trust. `random` compares with papers.
    splits: [cv, random]
{% else %}
    splits: [cv]  # also random, kennard-stone
{% endif %}
    # `auto` finds its own preprocessing, and PLS is the reference.
    preprocess: [raw]  # also snv, sg1, msc
{% if is_quantity %}
    selectors: [all, even, floating]  # also cars, spa, ipls
    regressors: [auto, plsr]  # also gwo-svm
{% else %}
    selectors: [all, even, floating]  # also cars, ejaya
    classifiers: [auto, plsda]  # also lda, svm, knn, gwo-svm
{% endif %}
    repeats: 1
{% endif %}
{% if small_radius and not genuine %}

# The scene is small, so the window is too, and with it the gap around held-out fields.
{{ "regressors" if is_quantity else "classifiers" }}:
  auto: {radius: {{ small_radius }}}
{% endif %}
{% if labelled and not genuine %}

# How many bands you could afford to measure.
selectors:
  floating: {n_bands: {{ few_bands or 20 }}}
  even: {n_bands: {{ few_bands or 20 }}}
{% endif %}
