package libmpi

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestUCXTransportLists(t *testing.T) {
	for _, list := range []string{"", "all", "rc,cuda", "sm,cuda_copy,cuda_ipc", "^tcp", "^cuda_ipc"} {
		assert.True(t, ucxAllowsCUDA(list), list)
	}
	for _, list := range []string{"rc,sm,self", "rc,cuda_ipc", "^cuda", "^tcp,cuda_copy"} {
		assert.False(t, ucxAllowsCUDA(list), list)
	}
}
