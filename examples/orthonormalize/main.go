// Orthonormalize computes the Q of X = QR for a tall real or complex matrix, by
// Cholesky QR in double precision. Each rank holds a slab of rows, and only the
// small matrix XᴴX passes between them.
//
//	go run ./examples/orthonormalize --in X.npy --out Q.npy
//	go build ./examples/orthonormalize && mpirun -n 6 ./orthonormalize --in X.npy --out Q.npy
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/lapack"

	"github.com/gocosma/gocosma/comm"
	"github.com/gocosma/gocosma/comm/mpi"
	"github.com/gocosma/gocosma/cosma"
	"github.com/gocosma/gocosma/layout"
)

// cholesky overwrites the upper triangle of S with the R of S = RᴴR:
//
//	⎡S₁₁ S₁₂⎤   ⎡R₁₁ᴴ     ⎤ ⎡R₁₁ R₁₂⎤
//	⎣    S₂₂⎦ = ⎣R₁₂ᴴ R₂₂ᴴ⎦ ⎣    R₂₂⎦
//
// If S is not positive definite, R gets NaNs.
func cholesky[T layout.Scalar](ctx *cosma.Context, s *cosma.Matrix[T]) error {
	n, _ := s.Dims()
	if n <= 1 {
		return s.Apply(func(_, _ int, x T) T { return layout.FromReal[T](math.Sqrt(layout.Real(x))) })
	}
	half := n / 2
	s11 := s.Sub(0, 0, half, half)
	s12 := s.Sub(0, half, half, n-half)
	s22 := s.Sub(half, half, n-half, n-half)
	if err := cholesky(ctx, s11); err != nil {
		return err
	}
	// R₁₂ = R₁₁⁻ᴴ·S₁₂
	if err := cosma.Trsm(ctx, blas.Left, blas.Upper, blas.ConjTrans, blas.NonUnit, 1, s11, s12); err != nil {
		return err
	}
	// R₂₂ᴴ·R₂₂ = S₂₂ − R₁₂ᴴ·R₁₂
	if err := cosma.Herk(ctx, blas.Upper, blas.ConjTrans, -1, s12, 1, s22); err != nil {
		return err
	}
	return cholesky(ctx, s22)
}

// choleskyQR overwrites X with Q, and returns the loss of orthogonality, ‖QᴴQ − I‖.
func choleskyQR[T layout.Scalar](ctx *cosma.Context, x *cosma.Matrix[T]) (loss float64, err error) {
	_, n := x.Dims()
	s, err := cosma.NewMatrix[T](ctx, layout.Single(n, n, 0))
	if err != nil {
		return 0, err
	}
	defer s.Close()

	// One pass leaves a loss of about κ(X)² rounding errors, which a second removes.
	for range 2 {
		// S = XᴴX = RᴴR
		if err := cosma.Herk(ctx, blas.Upper, blas.ConjTrans, 1, x, 0, s); err != nil {
			return 0, err
		}
		if err := cholesky(ctx, s); err != nil {
			return 0, err
		}
		// X = X·R⁻¹
		if err := cosma.Trsm(ctx, blas.Right, blas.Upper, blas.NoTrans, blas.NonUnit, 1, s, x); err != nil {
			return 0, err
		}
	}

	// S = QᴴQ − I
	if err := cosma.Gemm(ctx, 1, x.H(), x, 0, s); err != nil {
		return 0, err
	}
	if err := s.AddDiag(-1); err != nil {
		return 0, err
	}
	return s.Norm(lapack.Frobenius)
}

func orthonormalize[T layout.Scalar](ctx *cosma.Context, in, out string) error {
	x, err := cosma.LoadMatrix[T](ctx, in)
	if err != nil {
		return err
	}
	loss, err := choleskyQR(ctx, x)
	if err != nil {
		return err
	}
	const tolerance = 1e-10
	if loss > tolerance || math.IsNaN(loss) {
		return fmt.Errorf("the columns of %s are too near to dependent for Cholesky QR, or XᴴX is not finite: ‖QᴴQ − I‖ = %.1e", in, loss)
	}
	if err := x.Save(out); err != nil {
		return err
	}
	if ctx.Rank() == 0 {
		fmt.Printf("saved %s, with ‖QᴴQ − I‖ = %.1e\n", out, loss)
	}
	return nil
}

func run(world comm.Comm, in, out string) error {
	ctx, err := cosma.New(world)
	if err != nil {
		return err
	}
	defer ctx.Close()
	x, err := cosma.Stat(ctx, in)
	switch {
	case err != nil:
		return err
	case x.Cols > x.Rows:
		return fmt.Errorf("%s is %d×%d: more columns than rows cannot be orthonormal", in, x.Rows, x.Cols)
	case x.IsComplex:
		return orthonormalize[complex128](ctx, in, out)
	}
	return orthonormalize[float64](ctx, in, out)
}

func main() {
	log.SetFlags(0)
	in := flag.String("in", "", "the .npy `file` that has X")
	out := flag.String("out", "", "the .npy `file` for Q")
	flag.Parse()
	if *in == "" || *out == "" || flag.NArg() > 0 {
		log.Fatal("usage: orthonormalize --in X.npy --out Q.npy")
	}

	world, err := mpi.Init() // without a launcher, one rank
	if err != nil {
		log.Fatal(err)
	}
	if err := errors.Join(run(world, *in, *out), mpi.Finalize()); err != nil {
		log.Fatal(err)
	}
}
