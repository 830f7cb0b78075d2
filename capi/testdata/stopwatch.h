extern struct stopwatch {
	int stock_microseconds, engine_microseconds; // that a call seems to take
	int forwarded;                               // the calls that have reached ScaLAPACK
	int reductions;                              // that a drop-in has made
} stopwatch;
