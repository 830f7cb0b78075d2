package cost

import "github.com/gocosma/gocosma/internal/dense"

// A Feed is the way of a brick of one tile through a GPU, from the host and back. It
// holds the time that each copy would take for the whole brick, if it ran alone.
type Feed struct {
	pack, upload, download float64
	model                  *Model
	brick                  dense.MNK
}

// These are fitted to block-cyclic products on 16 cores and one GPU.
const (
	// packedPerCopied is the time of a panel's word over that of other copies: its runs are long.
	packedPerCopied = 0.75
	// emulatedDownload is the time of C's download over that in a native term, whose
	// strips need not wait for the host's guard.
	emulatedDownload = 1.5
)

// Feed returns the feed of a load with no messages, whose owners have so many cores each.
func (m *Model) Feed(l *Load, cores float64) Feed {
	rows, cols, depth := float64(l.Brick.M), float64(l.Brick.N), float64(l.Brick.K)
	download := m.busWord * rows * cols
	if m.emulation != (Emulation{}) {
		download *= emulatedDownload
	}
	return Feed{
		pack:     packedPerCopied * m.copiedWord * (l.A.Copied + l.B.Copied) / cores,
		upload:   m.busWord * (rows + cols) * depth,
		download: download,
		model:    m,
		brick:    l.Brick,
	}
}

// Thinnest returns the least width of a panel that is worth trying.
func (f Feed) Thinnest() int { return max(GPUWidth, f.model.emulation.Shallowest) }

// multiply returns the time of a share of the brick's arithmetic, in one of some terms.
func (f Feed) multiply(share float64, terms int) float64 {
	return float64(f.brick.M) * float64(f.brick.N) * f.model.element(share*float64(f.brick.K), terms)
}

// Time predicts when C has come down, in some panels of which the last has been joined
// by further ones. It plays the rounds:
//
//   - The owners pack a panel while the one before is uploaded.
//   - The device has room for two, so an upload waits for the term before the last.
//   - The first term starts with its upload. The last is cut into strips, so it starts
//     halfway through, when A is there. The others wait for all of theirs.
//   - The download starts with the last term. The owners' copying keeps pace with it.
func (f Feed) Time(panels, joined int) float64 {
	// These are the times at which the latest term reached each stage.
	var handedOver, halfUploaded, uploaded, begun, multiplied float64
	var roomIsFree float64
	for panel := range panels {
		share := 1 / float64(panels+joined)
		if panel == panels-1 {
			share *= float64(1 + joined)
		}
		handedOver = max(handedOver+share*f.pack, uploaded)
		halfUploaded = max(handedOver, roomIsFree) + share*f.upload/2
		uploaded = halfUploaded + share*f.upload/2
		roomIsFree = multiplied
		switch panel {
		case 0:
			begun = handedOver
		case panels - 1:
			begun = max(multiplied, halfUploaded)
		default:
			begun = max(multiplied, uploaded)
		}
		multiplied = max(begun+f.multiply(share, panels), uploaded)
	}
	return max(multiplied, max(begun, halfUploaded)+f.download)
}
