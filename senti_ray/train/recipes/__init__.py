"""What the loop trains: each recipe holds a model, its data, its losses and its validation."""
