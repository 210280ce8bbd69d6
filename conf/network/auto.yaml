# A CNN if the env's observations hold images, and otherwise an MLP.
name: auto
