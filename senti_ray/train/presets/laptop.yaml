# For a few hundred thousand pairs on two cores. Settings left out keep their defaults.
classifier: {encoder: gru_avg, embedding: 128, hidden: 128, steps: 3000, batch_size: 64, learning_rate: 2.0e-3}
base: {steps: 4500, batch_size: 128, learning_rate: 4.0e-3, warmup: 150}
persona: {steps: 2500, batch_size: 128, learning_rate: 1.5e-3}
tagged: &two_poles {steps: 800, batch_size: 128, learning_rate: 1.5e-3, checkpoint_every: 200}
dual: *two_poles
reward_coh1: &coh1 {embedding: 128, hidden: 128, steps: 2500, batch_size: 128, learning_rate: 6.0e-3}
reward_coh2: &coh2 {embedding: 128, hidden: 64, steps: 2000, batch_size: 256, learning_rate: 5.0e-3}
rl:
  {alpha: 0.02, beta: 0.5, kl_weight: 0.02, reference_weight: 1, steps: 360, batch_size: 16,
   learning_rate: 7.0e-4, warmup: 10, weight_decay: 0, checkpoint_every: 30}
vrae: {embedding: 192, steps: 3500, batch_size: 128, learning_rate: 4.0e-3, warmup: 100}
# Longer steps lose the sentence before its sentiment has turned.
plug_and_play: {iterations: 10, step_size: 0.2, axis_step: 0.5}
cyclegan: {steps: 1600, batch_size: 64, pretrain: 0.85, adversarial_weight: 0.1, cycle_weight: 0.15, checkpoint_every: 100}
fluency: {embedding: 128, hidden: 256, steps: 4000, batch_size: 128, learning_rate: 5.0e-3}
judge_coh1: *coh1
judge_coh2: *coh2
judge_scl: {encoder: cnn, embedding: 64, hidden: 64, steps: 1200, batch_size: 64, checkpoint_every: 200}
judge_lm: {embedding: 128, hidden: 128, layers: 2, steps: 1500, batch_size: 128, learning_rate: 6.0e-3}
