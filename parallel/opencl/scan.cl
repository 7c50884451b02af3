// The linear solve of the parallel smoother, in the C that OpenCL and CUDA share.
// The host defines B, the number of components, and D, the size of the state.
// A thread takes one block of nodes, or one pair of elements. Each state counts
// in its own unit.

#ifdef __OPENCL_VERSION__
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define KERNEL __kernel
#define GLOBAL __global
#define FUNCTION static
#define THREAD ((int)get_global_id(0))
#else
#define KERNEL extern "C" __global__
#define GLOBAL
#define FUNCTION static __device__
#define THREAD ((int)(blockIdx.x * blockDim.x + threadIdx.x))
#endif

#define FOR(i, n) for (int i = 0; i < (n); i++)

// Given the state x before some nodes, the state after them is mean·(x, 1) +
// factor·ω, and their innovations are informationᵀ·(x, 1).
typedef struct { double mean[D][D + 1], factor[D][D], information[D + 1][D]; } Element;

// A Move takes x to mean·(x, 1) + factor·ω, and says of so many rows that
// 0 = byState·(x, 1) + byNoise·ω + deviation·v.
typedef struct {
    double mean[D][D + 1], factor[D][D], byState[D][D + 1], byNoise[D][D], deviation[D];
    int rows;
} Move;

// The filtered state of a node is mean + factor·ξ. The mean of the sources before
// it is shift + gain·ξ.
typedef struct { double mean[D], factor[D][D], shift[D], gain[D][D]; } Record;

typedef struct { double a[D][D], noise[D][D]; } Transition;

// A Node is a filter.Node. The B rows of its slope follow it.
typedef struct {
    double transition, ratio, unit, unitRatio, leastNoise;
    double noise[B], shift[D], residual[B], deviation[B];
} Node;

// triangularize makes the first n rows of w lower triangular, by reflections from the right.
FUNCTION void triangularize(double w[][3 * D], int n, int rows, int columns) {
    FOR(j, n) {
        double square = 0;
        for (int k = j; k < columns; k++) square += w[j][k] * w[j][k];
        if (square < 1e-290) continue;
        double norm = copysign(sqrt(square), w[j][j]), inverse = 1 / (square + norm * w[j][j]);
        w[j][j] += norm;
        for (int i = j + 1; i < rows; i++) {
            double along = 0;
            for (int k = j; k < columns; k++) along += w[i][k] * w[j][k];
            along *= inverse;
            for (int k = j; k < columns; k++) w[i][k] -= along * w[j][k];
        }
        for (int k = j; k < columns; k++) w[j][k] = k == j ? -norm : 0;
    }
}

// follow takes e through a move. With a record, e is a state that depends on no x,
// and the record gets the way back to it.
FUNCTION void follow(Element *e, const Move *m, Record *record) {
    int r = m->rows, first = record ? D : 0, rows = r + (record ? 2 * D : D);

    // The rows are the innovations, the new state and the old sources; the columns
    // are v, the old sources and ω.
    double w[3 * D][3 * D], mean[2 * D][D + 1];
    FOR(i, rows) FOR(k, r + 2 * D) w[i][k] = i >= r + D && k == i - D;
    FOR(i, r + D) {
        const double *byState = i < r ? m->byState[i] : m->mean[i - r];
        const double *byNoise = i < r ? m->byNoise[i] : m->factor[i - r];
        if (i < r) w[i][i] = m->deviation[i];
        for (int k = first; k <= D; k++) mean[i][k] = k == D ? byState[D] : 0;
        FOR(j, D) {
            w[i][r + D + j] = byNoise[j];
            FOR(k, D) w[i][r + k] += byState[j] * e->factor[j][k];
            for (int k = first; k <= D; k++) mean[i][k] += byState[j] * e->mean[j][k];
        }
    }
    triangularize(w, r + D, rows, r + 2 * D);

    // Forward substitution whitens the innovations and takes them out of the mean.
    FOR(i, r + D) for (int k = first; k <= D; k++) {
        FOR(j, i < r ? i : r) mean[i][k] -= w[i][j] * mean[j][k];
        if (i >= r) e->mean[i - r][k] = mean[i][k];
        else mean[i][k] = fabs(w[i][i]) > 1e-145 ? mean[i][k] / w[i][i] : 0;
    }
    FOR(i, D) FOR(k, D) e->factor[i][k] = w[r + i][r + k];

    if (record) {
        FOR(i, D) {
            record->mean[i] = e->mean[i][D];
            record->shift[i] = 0;
            FOR(j, r) record->shift[i] -= w[r + D + i][j] * mean[j][D];
            FOR(k, D) record->factor[i][k] = e->factor[i][k];
            FOR(k, D) record->gain[i][k] = w[r + D + i][r + k];
        }
        return;
    }
    FOR(i, D + 1) FOR(k, D + r) w[i][k] = k < D ? e->information[i][k] : mean[k - D][i];
    triangularize(w, D, D + 1, D + r);
    FOR(i, D + 1) FOR(k, D) e->information[i][k] = w[i][k];
}

FUNCTION void moveOfElement(Move *m, GLOBAL const Element *e) {
    m->rows = D;
    FOR(i, D) {
        m->deviation[i] = 1;
        FOR(k, D + 1) m->mean[i][k] = e->mean[i][k];
        FOR(k, D + 1) m->byState[i][k] = e->information[k][i];
        FOR(k, D) m->factor[i][k] = e->factor[i][k];
        FOR(k, D) m->byNoise[i][k] = 0;
    }
}

FUNCTION GLOBAL const Node *nodeAt(GLOBAL const double *nodes, int columns, int n) {
    return (GLOBAL const Node *)(nodes + (size_t)n * (sizeof(Node) / sizeof(double) + B * columns));
}

// moveOfNode needs the state before the node, for the least noise of an observation.
FUNCTION void moveOfNode(Move *m, GLOBAL const Node *n, int columns, GLOBAL const Transition *transitions, const Element *before) {
    GLOBAL const Transition *t = transitions + (int)n->transition;
    GLOBAL const double *slope = (GLOBAL const double *)(n + 1);
    double scale = n->unitRatio;
    FOR(k, D) {
        if (k > 0 && k % B == 0) scale *= n->ratio;
        FOR(i, D) m->mean[i][k] = t->a[i][k] * scale;
        FOR(i, D) m->factor[i][k] = t->noise[i][k] * n->noise[i % B];
        m->mean[k][D] = n->shift[k];
    }
    m->rows = B;
    FOR(i, B) {
        double spread = 0;
        FOR(k, D + 1) m->byState[i][k] = k == D ? -n->residual[i] : 0;
        FOR(k, D) m->byNoise[i][k] = 0;
        FOR(j, columns) {
            double h = slope[i * columns + j], square = 0;
            FOR(k, D + 1) m->byState[i][k] += h * m->mean[j][k];
            FOR(k, D) m->byNoise[i][k] += h * m->factor[j][k];
            FOR(k, n->leastNoise > 0 ? D : 0) square += before->factor[j][k] * before->factor[j][k];
            spread += fabs(h) * sqrt(square);
        }
        m->deviation[i] = fmin(fmax(n->deviation[i], n->leastNoise * spread), 1e140);
    }
}

// The kernels work on the items from one number up to another. Block k holds the
// nodes after cuts[k], up to cuts[k+1]. Of the 2·blocks elements, the first half
// is the start and then the blocks but the last; the second is the blocks in reverse.
#define ARGUMENTS int from, int to, int blocks, int columns, GLOBAL const int *cuts, GLOBAL const double *nodes, \
    GLOBAL const Transition *transitions, GLOBAL Element *elements

KERNEL void summarize(ARGUMENTS) {
    int block = from + THREAD;
    if (block >= to) return;
    Element e;
    Move m;
    FOR(i, D) FOR(k, D + 1) e.mean[i][k] = i == k;
    FOR(i, D) FOR(k, D + 1) e.information[k][i] = 0;
    FOR(i, D) FOR(k, D) e.factor[i][k] = 0;
    if (block == 0) e = elements[0]; // it may begin with an exact observation
    for (int n = cuts[block] + 1; n <= cuts[block + 1]; n++) {
        moveOfNode(&m, nodeAt(nodes, columns, n), columns, transitions, &e);
        follow(&e, &m, 0);
    }
    if (block + 1 < blocks) elements[block + 1] = e;
    elements[2 * blocks - 1 - block] = e;
}

// combine is one round of the scans: of the forward one on the blocks after the
// start, and in the same launch of the backward one.
KERNEL void combine(int from, int to, int blocks, int first, int stride, GLOBAL Element *elements) {
    int pair = from + THREAD, backward = pair % 2;
    if (pair >= to) return;
    int i = (backward ? blocks : 1) + first + pair / 2 * 2 * stride;
    Element e = elements[backward ? i : i - stride];
    Move m;
    moveOfElement(&m, elements + (backward ? i - stride : i));
    follow(&e, &m, 0);
    elements[i] = e;
}

// finish filters a block, takes in what the later ones say, and smooths it.
KERNEL void finish(ARGUMENTS, GLOBAL Record *records, GLOBAL double *means) {
    int block = from + THREAD;
    if (block >= to) return;
    Element e = elements[block];
    Move m;
    Record r;
    FOR(i, D) {
        r.mean[i] = e.mean[i][D];
        r.shift[i] = 0;
        FOR(k, D) r.factor[i][k] = e.factor[i][k];
        FOR(k, D) r.gain[i][k] = 0;
    }
    if (block == 0) records[0] = r;
    for (int n = cuts[block] + 1; n <= cuts[block + 1]; n++) {
        moveOfNode(&m, nodeAt(nodes, columns, n), columns, transitions, &e);
        follow(&e, &m, &r);
        records[n] = r;
    }

    double sources[D], before[D];
    FOR(i, D) sources[i] = 0;
    if (block + 1 < blocks) {
        moveOfElement(&m, elements + 2 * blocks - 2 - block);
        follow(&e, &m, &r);
        FOR(i, D) sources[i] = r.shift[i];
    }
    for (int n = cuts[block + 1]; n >= cuts[block] + (block > 0); n--) {
        FOR(i, D) {
            double mean = records[n].mean[i];
            before[i] = records[n].shift[i];
            FOR(k, D) mean += records[n].factor[i][k] * sources[k];
            FOR(k, D) before[i] += records[n].gain[i][k] * sources[k];
            means[(size_t)n * D + i] = mean * nodeAt(nodes, columns, n)->unit;
        }
        FOR(i, D) sources[i] = before[i];
    }
}
