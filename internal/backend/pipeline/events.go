package pipeline

import "github.com/gocosma/gocosma/internal/device"

// These events are awaited as soon as they are recorded, so one of each is enough.
const (
	uploaded      = device.FirstPipelineEvent + iota // the uploads before a multiply
	computed                                         // a multiply
	barrierPassed                                    // all multiplies before a barrier
)

// These come in series.
const (
	firstUploadChunkEvent   = barrierPassed + 1
	firstDownloadChunkEvent = firstUploadChunkEvent + chunks
	firstDrainEvent         = firstDownloadChunkEvent + chunks
	firstHandBackEvent      = firstDrainEvent + drainEvents
	firstFeedEvent          = firstHandBackEvent + mostPendingRanges
	firstSlotEvent          = firstFeedEvent + feedEvents
)

// inputFree and outputFree mark the last use of a slot.
func inputFree(slot int) device.Event  { return firstSlotEvent + device.Event(2*slot) }
func outputFree(slot int) device.Event { return firstSlotEvent + device.Event(2*slot+1) }
