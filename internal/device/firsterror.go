package device

// FirstError keeps the first of a series of errors. Work that is queued after
// a failure does no harm, so whoever queues it checks once, at the end.
type FirstError struct{ err error }

// Note keeps err, unless there is an earlier error.
func (f *FirstError) Note(err error) {
	if f.err == nil {
		f.err = err
	}
}

// Err returns the error that is kept.
func (f *FirstError) Err() error { return f.err }

// Take returns the error that is kept, and forgets it.
func (f *FirstError) Take() error {
	err := f.err
	f.err = nil
	return err
}
