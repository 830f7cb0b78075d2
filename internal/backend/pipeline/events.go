package pipeline

import "github.com/gocosma/gocosma/internal/device"

// The events. Those that are awaited as soon as they are recorded need only one.
const (
	uploaded device.Event = device.FirstPipelineEvent + iota
	computed
	joined
	firstBounceEvent
	firstDrainEvent = firstBounceEvent + 2*bounceChunks
	firstSlotEvent  = firstDrainEvent + drainQueue + 2
)
