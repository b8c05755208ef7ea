// A library that is only ever opened, under whichever soname a test needs.
extern "C" int plain() {
    return 0;
}
