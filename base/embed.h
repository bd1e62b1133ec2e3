/* Puts a file into the program, with a NUL after it. The path is from the project's root; the Makefile lists it beside
 * its user. */
#pragma once

#define EMBED(name, path)                                                                                              \
    __asm__(".pushsection .rodata\n" #name ": .incbin \"" path "\"\n.byte 0\n.popsection");                            \
    extern const char name[]
