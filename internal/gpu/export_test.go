package gpu

// WaitingStreams are the streams whose order depends on events.
var WaitingStreams = []Stream{uploads, downloads, FirstCompute}
