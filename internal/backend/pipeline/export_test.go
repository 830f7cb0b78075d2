package pipeline

import "github.com/gocosma/gocosma/internal/device"

// WaitingStreams are the streams whose order depends on events.
var WaitingStreams = []device.Stream{device.Uploads, device.Downloads, device.FirstCompute}
