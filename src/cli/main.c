#include <signal.h>

#include "cli/cli.h"

int main(int argc, char **argv)
{
    /* A closed pipe or a file size limit must come back as an error that can be explained. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    return cli_main(argc, argv);
}
