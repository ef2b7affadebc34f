# The paper's translator and losses at a length that suits a CPU: 400 steps of learning to copy,
# and then 1,200 against the critics, at five times the paper's rate.
cyclegan:
  translator: seq2seq
  paper_form: true
  single_output: true
  hidden: 256
  dropout: 0
  max_tokens: 15
  spoil: 0
  cycle_weight: 2
  adversarial_weight: 1
  learning_rate: 5.0e-4
  decay: 1
  betas: [0.5, 0.9]
  batch_size: 32
  steps: 1600
  pretrain: 0.25
