"""Plain torch models.

Shapes: B batch, S post length, T reply length, V vocabulary, E embedding, H hidden, Z latent.
A true mask entry is a real token. Id sequences end in EOS and are padded with PAD.
"""
