# The CNN of Mnih et al. 2015.
name: cnn
