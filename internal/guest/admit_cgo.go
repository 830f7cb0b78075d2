package guest

/*
static void open_and_shut(void *gate) {
	((void (*)(int))gate)(1);
	((void (*)(int))gate)(0);
}
*/
import "C"

// AdmitSignals delivers the signals that have been held back, if this is a
// thread of the host's.
func AdmitSignals() {
	if Gate != nil {
		C.open_and_shut(Gate)
	}
}
