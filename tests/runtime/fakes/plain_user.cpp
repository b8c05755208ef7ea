// A library that cannot be opened unless its dependency defines plain().
extern "C" int plain();

extern "C" int use_plain() {
    return plain();
}
