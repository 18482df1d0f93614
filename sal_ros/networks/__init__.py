"""The only code that runs a neural network: our own U-Net, and the pretrained networks."""
