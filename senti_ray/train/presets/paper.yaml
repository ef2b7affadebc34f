# The papers' forms, sizes, rates and loss weights. It needs a GPU and a large corpus.
# docs/methods.md lists what still differs from them, and what they leave unsaid.
corpus: {vocabulary_size: 50000, max_post_tokens: 50, max_reply_tokens: 50, valid_share: 0.1, test_share: 0.1}
vectors: {size: 300, window: 5}
poles: {min_tokens: 6, min_triple_share: 0.05}
classifier:
  <<:
    - &adam {learning_rate: 1.0e-3, betas: [0.9, 0.999], weight_decay: 0, decay: 1, warmup: 0, checkpoint_every: 2000}
    - &form {paper_form: true, embedding: 300, dropout: 0}
    - &words {grams: 50000, adversarial: 0, balance: 0}
  encoder: gru_last
  hidden: 256
  max_tokens: 40
  steps: 50000
  batch_size: 32
# Paper A's baseline is the seq2seq that its RL starts from: Tables V and XIII give it one row.
base: &seq2seq
  <<:
    - *form
    - &sgd {optimiser: sgd, learning_rate: 0.5, decay: 0.99, decay_every: 500, warmup: 0, clip: 5, checkpoint_every: 2000}
  hidden: 300
  layers: 4
  steps: 100000
  batch_size: 64
persona:
  {<<: *adam, paper_form: true, scratch: {embedding: 300, hidden: 256, dropout: 0}, max_tokens: 15, blank: 0,
   rebalance: 0, steps: 100000, batch_size: 64}
backbone: {steps: 20000, batch_size: 64, warmup: 200, checkpoint_every: 2000, selectivity: 1}
tagged: &two_poles
  {<<: *adam, paper_form: true, scratch: {embedding: 300, hidden: 100, dropout: 0}, vocabulary_size: 30000,
   learning_rate: 2.0e-4, steps: 100000, batch_size: 64}
dual: *two_poles
reward_coh1: &coh1 {<<: *seq2seq, batch_size: 32}
reward_coh2: &coh2
  {<<: [*adam, *form], widths: [200, 100, 100, 200], hidden: 200, max_tokens: 30, contrast: 0, learning_rate: 5.0e-4,
   decay: 0.98, decay_every: 5000, steps: 100000, batch_size: 64}
rl:
  {<<: *sgd, alpha: 0.3, beta: 0.3, standardise: false, kl_weight: 0, reference_weight: 0, penalty: 0, steps: 2000,
   batch_size: 64, checkpoint_every: 100}
vrae:
  {<<: [*adam, *form], hidden: 500, latent: 500, max_tokens: 15, sentiment_axis: false, word_dropout: 0.3,
   kl_weight: 0.1, kl_floor: 0, steps: 40000, batch_size: 48}
guidance: {persona: 0, dual: 0}
plug_and_play: {paper_form: true, single_output: true, gamma: 400, delta: 25, iterations: 50, step_size: 0.3, copy_bonus: 0}
# 100,000 steps with the critics, after 25,000 of learning to copy.
cyclegan:
  {<<: *adam, paper_form: true, single_output: true, translator: seq2seq, hidden: 256, critic_hidden: 256, dropout: 0,
   max_tokens: 15, spoil: 0, pretrain: 0.2, cycle_weight: 2, adversarial_weight: 1, learning_rate: 1.0e-4,
   betas: [0.5, 0.9], steps: 125000, batch_size: 32}
fluency: &lm {<<: [*adam, *form], hidden: 256, layers: 2, max_tokens: 40, steps: 50000, batch_size: 32}
judge_coh1: *coh1
judge_coh2: *coh2
judge_scl:
  {<<: [*adam, *form, *words], encoder: gru_avg, hidden: 300, layers: 3, learning_rate: 5.0e-4, decay: 0.98,
   decay_every: 5000, steps: 50000, batch_size: 64}
judge_lm: *lm
