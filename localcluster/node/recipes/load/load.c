/* A workload of known behaviour: `load cpu=50 memory=80`. Without settings it only waits, as a sandbox does.
 *
 * Further settings are read from /etc/load/settings, so that demand can change while the pod's template does not.
 */
#include <fcntl.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define MIB (1L << 20)
#define PORT 8080

static long cpu, memory, start_cpu, start_memory, file, reread, grow, life, every = 20, burst, spike, child;

static const struct {
    const char *name;
    long *value;
} SETTINGS[] = {
    {"cpu", &cpu},                   /* millicores, steadily */
    {"memory", &memory},             /* MiB, held for good */
    {"start-cpu", &start_cpu},       /* milliseconds of CPU before the port opens */
    {"start-memory", &start_memory}, /* MiB, for a moment at the start */
    {"file", &file},                 /* MiB, written to /data/file, which needs a volume there */
    {"reread", &reread},             /* 1 reads that file each time, which keeps its cache active */
    {"grow", &grow},                 /* MiB more each second */
    {"life", &life},                 /* seconds until it exits with 0 */
    {"every", &every},               /* seconds between the following */
    {"burst", &burst},               /* milliseconds of CPU at once */
    {"spike", &spike},               /* MiB, for a moment */
    {"child", &child},               /* MiB, for a moment, in every third child process; the others take half */
};

static char block[64 * 1024];

static void fail(const char *what) {
    perror(what);
    exit(1);
}

static void set(const char *text) {
    for (size_t i = 0; i < sizeof SETTINGS / sizeof *SETTINGS; i++) {
        size_t length = strlen(SETTINGS[i].name);
        if (!strncmp(text, SETTINGS[i].name, length) && text[length] == '=') {
            char *end;
            *SETTINGS[i].value = strtol(text + length + 1, &end, 10);
            if (!*end && end > text + length + 1 && *SETTINGS[i].value >= 0) return;
            fprintf(stderr, "load takes a whole number without a unit, and not %s\n", text);
            exit(2);
        }
    }
    fprintf(stderr, "load has no setting %s\n", text);
    exit(2);
}

static double seconds(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec + now.tv_nsec / 1e9;
}

/* Work is counted in CPU time, so it is the same on a slow emulator and on a fast one. */
static void work_until(double cpu_seconds) {
    while (seconds(CLOCK_PROCESS_CPUTIME_ID) < cpu_seconds)
        for (volatile int i = 0; i < 50000; i++) {}
}

static void work(long milliseconds) { work_until(seconds(CLOCK_PROCESS_CPUTIME_ID) + milliseconds / 1e3); }

static char *take(long mib) {
    if (!mib) return NULL;
    char *pages = mmap(NULL, mib * MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) fail("mmap");
    for (long at = 0; at < mib * MIB; at += 4096) pages[at] = 1;
    return pages;
}

static void borrow(long mib) {
    if (mib) munmap(take(mib), mib * MIB);
}

static int write_file(void) {
    int descriptor = open("/data/file", O_RDWR | O_CREAT, 0644);
    if (descriptor < 0) fail("/data/file");
    for (long at = 0; at < file * MIB; at += sizeof block) {
        if (write(descriptor, block, sizeof block) < 0) fail("write");
        /* Dirty pages cannot be reclaimed at once. */
        if (at % (8 * MIB) == 0) fsync(descriptor);
    }
    fsync(descriptor);
    return descriptor;
}

/* One byte of each page marks it as used, and costs little CPU. */
static void read_file(int descriptor) {
    for (long at = 0; at < file * MIB; at += 4096)
        if (pread(descriptor, block, 1, at) < 0) fail("read");
}

static void run_child(void) {
    static int children;
    int status;
    children++;
    if (!fork()) {
        take(children % 3 ? child / 2 : child);
        _exit(0);
    }
    wait(&status);
    fprintf(stderr, WIFSIGNALED(status) ? "a child was killed\n" : "a child finished\n");
}

static int open_port(void) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(PORT)};
    int listener = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0), on = 1;
    /* The containers of one pod share the port. */
    setsockopt(listener, SOL_SOCKET, SO_REUSEPORT, &on, sizeof on);
    if (bind(listener, (struct sockaddr *)&address, sizeof address) || listen(listener, 128)) fail("listen");
    return listener;
}

static void rest_until(double moment) {
    double rest = moment - seconds(CLOCK_MONOTONIC);
    if (rest > 0) usleep(rest * 1e6);
}

/* The first process of a container gets no default action for a signal. */
static void stop(int signal_number) { _exit(0); }

int main(int count, char **arguments) {
    signal(SIGTERM, stop);
    if (count == 1)
        for (;;) pause();

    char word[64];
    for (int i = 1; i < count; i++) set(arguments[i]);
    FILE *more = fopen("/etc/load/settings", "r");
    while (more && fscanf(more, "%63s", word) == 1) set(word);

    borrow(start_memory);
    work(start_cpu);
    take(memory);
    int data = file ? write_file() : -1, listener = open_port();

    double began = seconds(CLOCK_MONOTONIC);
    /* In one piece, a second's work would be throttled under a limit far above it. Each waking costs CPU too. */
    long slices = cpu > 100 ? 10 : cpu / 10 + 1;
    for (long second = 0; !life || second < life; second++) {
        for (long slice = 0; slice < slices; slice++) {
            rest_until(began + second + (double)slice / slices);
            work_until(seconds(CLOCK_PROCESS_CPUTIME_ID) + cpu / 1e3 / slices);
        }
        take(grow);
        if (second % every == every - 1) {
            work(burst);
            borrow(spike);
            if (child) run_child();
            if (reread) read_file(data);
        }
        for (int probe; (probe = accept(listener, NULL, NULL)) >= 0;) close(probe);
        rest_until(began + second + 1);
    }
    return 0;
}
