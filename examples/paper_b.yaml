# The dual-decoder paper's corpus and baseline, on top of the paper preset, whose `base` is paper A's.
#   senti-ray train runs/b --preset paper --config examples/paper_b.yaml \
#     --dialogues POSTS,REPLIES --lexicon FOLDER --methods base,tagged,dual
corpus: {vocabulary_size: 30000, triples: {min_tokens: 6}}
base: {hidden: 100, layers: 1, optimiser: adamw, learning_rate: 2.0e-4, betas: [0.9, 0.999], weight_decay: 0, decay: 1, clip: 1}
