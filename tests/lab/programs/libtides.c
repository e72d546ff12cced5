// A library that a program needs only in order to be loaded.
double TidalPeriodHours(void) { return 12.42; }
