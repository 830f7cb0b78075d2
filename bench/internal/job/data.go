package job

import "github.com/gocosma/gocosma/internal/cli"

// Data names the distribution of the elements of gemm's A and B.
type Data string

// The distributions. The default has no name in headings and files.
const (
	Uniform  Data = ""
	Normal   Data = "normal"
	Decaying Data = "decaying"
)

// ParseData reads uniform, normal or decaying.
func ParseData(s string) (Data, error) {
	const uniform = "uniform"
	name, err := cli.Choice(uniform, string(Normal), string(Decaying))(s)
	if name == uniform {
		return Uniform, err
	}
	return Data(name), err
}
