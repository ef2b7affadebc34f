# The starter's changes to the `laptop` preset: small enough for 15 MB.
corpus: {vocabulary_size: 8000}
classifier: {embedding: 64, grams: 40000, learning_rate: 3.0e-3}
base: {steps: 5000}
persona: {steps: 3000}
reward_coh2: {steps: 3000}
dial: {guidance: 0.8}
