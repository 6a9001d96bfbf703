io.busbar.shuffle.internal.ShuffleFeature
