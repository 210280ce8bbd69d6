"""Making envs and stepping batches of them."""
