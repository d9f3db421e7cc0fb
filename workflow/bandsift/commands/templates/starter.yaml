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
{% if is_scene and labelled %}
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
{% elif is_scene %}
    # The spatial score is the one to expect on new ground; the random one compares with papers.
    splits: [spatial, random]
    preprocess: [raw]  # also snv, sg1, wavelet
    selectors: [all, even, floating]  # also ejaya, cars, bssv
    classifiers: [knn, svm, multiscale]  # also gwo-svm, ensemble
    repeats: 3
{% else %}
    splits: [random]  # also kennard-stone
    preprocess: [raw, snv]  # also sg1, msc, baseline
    selectors: [all, even, floating]  # also cars, ejaya
    classifiers: [plsda, svm]  # also knn, gwo-svm
    repeats: 5
{% endif %}
{% if small_block %}

# The scene is small, so the blocks, the gap between them and the window are too.
splits:
  spatial: {block: {{ small_block }}, gap: {{ small_block // 2 }}}
classifiers:
  multiscale: {radius: {{ small_block // 2 }}}
{% endif %}
{% if labelled %}

# How many bands you could afford to measure.
selectors:
  floating: {n_bands: {{ few_bands or 20 }}}
  even: {n_bands: {{ few_bands or 20 }}}
{% endif %}
