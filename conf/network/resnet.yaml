# The ResNet of Espeholt et al. 2018.
name: cnn
encoder: resnet
