io.busbar.shuffle.internal.ShuffleModule
