#include "pipeline/sinks/serve/page.h"

/* One document, so that a token in its address is all that a browser needs to load it. */
__asm__(".pushsection .rodata\n"
        ".globl LIVE_PAGE\n"
        ".hidden LIVE_PAGE\n"
        "LIVE_PAGE:\n"
        ".incbin \"page.html\"\n"
        ".ascii \"<style>\"\n"
        ".incbin \"page.css\"\n"
        ".ascii \"</style><script>\"\n"
        ".incbin \"page.js\"\n"
        ".asciz \"</script>\"\n"
        ".popsection\n");
