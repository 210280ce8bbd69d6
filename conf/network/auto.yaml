# Chosen for the env; today always the MLP.
name: auto
