# The paper preset's forms, small enough to learn the built-in corpus in seconds.
precision: fp32
corpus: {valid_share: 0.08, test_share: 0.08}
vectors: {size: 32, epochs: 10}
poles: {min_tokens: 3}
classifier: &small {embedding: 32, hidden: 32, steps: 200, batch_size: 32, learning_rate: 1.0e-2}
base: {<<: *small, hidden: 48, layers: 2, optimiser: adamw, steps: 400}
persona: &controlled {scratch: {embedding: 32, hidden: 48}, steps: 400, batch_size: 32, learning_rate: 1.0e-2}
tagged: *controlled
dual: {<<: *controlled, steps: 250}
reward_coh1: {<<: *small, layers: 1, learning_rate: 0.5, steps: 40}
reward_coh2: {<<: *small, widths: [32, 16, 16, 32], hidden: 128, steps: 400, batch_size: 64, learning_rate: 3.0e-3}
rl: {steps: 30, batch_size: 16, learning_rate: 0.1, checkpoint_every: 10}
vrae: {<<: *small, hidden: 48, latent: 32, steps: 400}
cyclegan: {hidden: 64, critic_hidden: 16, steps: 400, pretrain: 0.75, learning_rate: 5.0e-3, checkpoint_every: 25}
fluency: {<<: *small, steps: 100}
