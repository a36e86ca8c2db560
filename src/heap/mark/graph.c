// Dominators by the algorithm of Lengauer and Tarjan, with path compression and no recursion: a
// list makes the tree millions deep. (Semi-NCA is simpler, but quadratic on two lists that share
// their elements.)
//
// Most of a heap is trees that nothing else points into or out of, where each node's dominator is
// its parent. The algorithm is run only on the rest: the ends of the extra edges, and the nodes
// above them.
#include "heap/mark/graph.h"

#define NONE UINT32_MAX

// The nodes that take part, as a bitmap. They keep their order, and are numbered by rank.
typedef struct {
    uint64_t bits;
    uint64_t before;
} RankWord;

typedef struct {
    uint32_t ancestor; // at first the parent
    uint32_t semi;
    uint32_t best;      // the node of least `semi` on the compressed path up to `ancestor`
    uint32_t dominator; // until it is known: the next in the same bucket
    uint32_t bucket;
    uint32_t edges; // the first that ends here; each edge's `to` is then the next
} Vertex;

void heap_graph_clear(HeapGraph *graph, uint64_t *allowance) {
    big_array_clear(&graph->nodes, allowance);
    big_array_clear(&graph->edges, allowance);
    big_array_clear(&graph->sizes, allowance);
    big_array_clear(&graph->shared, allowance);
    g_clear_pointer(&graph->roots, g_array_unref);
    g_clear_pointer(&graph->sharers, g_array_unref);
    *graph = (HeapGraph){0};
}

// The root through which the node was first reached.
static uint32_t first_root(const HeapGraph *graph, uint32_t node) {
    const uint32_t *roots = (const void *)graph->roots->data;
    guint low = 0;
    for (guint high = graph->roots->len; high - low > 1;) {
        guint middle = low + (high - low) / 2;
        *(roots[middle] <= node ? &low : &high) = middle;
    }
    return roots[low];
}

static bool takes_part(const RankWord *ranks, uint32_t node) {
    return ranks[node / 64].bits >> node % 64 & 1;
}

static uint32_t rank_of(const RankWord *ranks, uint32_t node) {
    const RankWord *word = &ranks[node / 64];
    return (uint32_t)word->before +
           (uint32_t)__builtin_popcountll(word->bits & ((UINT64_C(1) << node % 64) - 1));
}

static uint32_t choose_nodes(const HeapGraph *graph, RankWord *ranks) {
    const HeapNode *nodes = heap_graph_nodes(graph);
    const uint32_t *ends = graph->edges.data;
    for (size_t i = 0; i < 2 * graph->edge_count; i++) {
        for (uint32_t node = ends[i]; !takes_part(ranks, node); node = nodes[node].parent)
            ranks[node / 64].bits |= UINT64_C(1) << node % 64;
    }
    uint32_t count = 0;
    for (uint32_t i = 0; i <= graph->node_count / 64; i++) {
        ranks[i].before = count;
        count += (uint32_t)__builtin_popcountll(ranks[i].bits);
    }
    return count;
}

// The vertices after `current` are linked to their ancestors. Returns the one of least `semi` on
// the path from `v` up through those. The path is turned round to be walked back down.
static uint32_t evaluate(Vertex *vertices, uint32_t v, uint32_t current) {
    if (v <= current)
        return v;
    uint32_t below = NONE;
    while (vertices[v].ancestor > current) {
        uint32_t above = vertices[v].ancestor;
        vertices[v].ancestor = below;
        below = v;
        v = above;
    }
    while (below != NONE) {
        Vertex *vertex = &vertices[below];
        uint32_t next = vertex->ancestor;
        if (vertices[vertices[v].best].semi < vertices[vertex->best].semi)
            vertex->best = vertices[v].best;
        vertex->ancestor = vertices[v].ancestor;
        v = below;
        below = next;
    }
    return vertices[v].best;
}

static void solve(Vertex *vertices, uint32_t count, const HeapEdge *edges) {
    for (uint32_t w = count; w-- > 0;) {
        Vertex *vertex = &vertices[w];
        for (uint32_t v = vertex->bucket, next; v != NONE; v = next) {
            next = vertices[v].dominator;
            uint32_t least = evaluate(vertices, v, w);
            vertices[v].dominator = vertices[least].semi < w ? least : w;
        }
        uint32_t semi = vertex->ancestor;
        for (uint32_t edge = vertex->edges; edge != NONE; edge = edges[edge].to) {
            uint32_t least = evaluate(vertices, edges[edge].from, w);
            semi = MIN(semi, vertices[least].semi);
        }
        vertex->semi = semi;
        if (semi == vertex->ancestor) {
            vertex->dominator = semi;
        } else {
            vertex->dominator = vertices[semi].bucket;
            vertices[semi].bucket = w;
        }
    }
    for (uint32_t w = 1; w < count; w++) {
        if (vertices[w].dominator != vertices[w].semi)
            vertices[w].dominator = vertices[vertices[w].dominator].dominator;
    }
}

static void load(const HeapGraph *graph, const RankWord *ranks, Vertex *vertices) {
    for (uint32_t node = 0, v = 0; node < graph->node_count; node++) {
        if (!takes_part(ranks, node))
            continue;
        vertices[v] =
            (Vertex){rank_of(ranks, heap_graph_nodes(graph)[node].parent), v, v, 0, NONE, NONE};
        v++;
    }
    HeapEdge *edges = graph->edges.data;
    for (uint32_t i = 0; i < graph->edge_count; i++) {
        Vertex *to = &vertices[rank_of(ranks, edges[i].to)];
        edges[i] = (HeapEdge){rank_of(ranks, edges[i].from), to->edges};
        to->edges = i;
    }
}

// Of those that point to the vertex, the last; or 0 if none comes after it. Threads and CAFs come
// late in the walk, and say more than the stable pointers do.
static uint32_t last_holder(const HeapGraph *graph, const Vertex *vertices, uint32_t v) {
    const HeapEdge *edges = graph->edges.data;
    uint32_t last = 0;
    for (uint32_t edge = vertices[v].edges; edge != NONE; edge = edges[edge].to)
        last = MAX(last, edges[edge].from);
    return last > v ? last : 0;
}

// From here on a vertex has its node in `best`, its parent in the tree in `ancestor`, and the
// constructor of the tree's route through it in `semi`.
static void note_routes(const HeapGraph *graph, const RankWord *ranks, const uint8_t *interest,
                        Vertex *vertices) {
    const HeapNode *nodes = heap_graph_nodes(graph);
    vertices[0] = (Vertex){.semi = NO_KIND, .edges = NONE};
    for (uint32_t node = 1, v = 1; node < graph->node_count; node++) {
        if (!takes_part(ranks, node))
            continue;
        Vertex *vertex = &vertices[v++];
        uint32_t kind = nodes[node].kind;
        vertex->best = node;
        vertex->ancestor = rank_of(ranks, nodes[node].parent);
        vertex->semi = vertices[vertex->ancestor].semi;
        if (interest[kind] > 0 &&
            (vertex->semi == NO_KIND || interest[kind] >= interest[vertex->semi]))
            vertex->semi = kind;
    }
}

// False if the two routes to the vertex say nothing. One that only shared nodes point to has no
// second route of its own, and gives its first twice.
static bool find_sharers(const HeapGraph *graph, const Vertex *vertices, uint32_t v,
                         const uint8_t *interest, Sharers *out) {
    uint32_t other = last_holder(graph, vertices, v);
    const Vertex *ends[] = {&vertices[vertices[v].ancestor],
                            &vertices[other ? other : vertices[v].ancestor]};
    bool is_of_roots = vertices[v].dominator == 0;
    bool are_telling = ends[0]->semi != ends[1]->semi;
    for (size_t i = 0; i < G_N_ELEMENTS(ends); i++) {
        out->routes[i] = (HeapRoute){
            is_of_roots ? heap_graph_nodes(graph)[first_root(graph, ends[i]->best)].kind : NO_KIND,
            ends[i]->semi};
        are_telling =
            are_telling && ends[i]->semi != NO_KIND && interest[ends[i]->semi] == MOST_INTEREST;
    }
    return is_of_roots || are_telling;
}

static uint32_t number_sharers(GArray *all, GHashTable *numbers, const Sharers *sharers) {
    if (all->len > 0 &&
        memcmp(&g_array_index(all, Sharers, all->len - 1), sharers, sizeof *sharers) == 0)
        return all->len - 1;
    g_autoptr(GBytes) key = g_bytes_new(sharers, sizeof *sharers);
    if (!g_hash_table_contains(numbers, key)) {
        g_hash_table_insert(numbers, g_bytes_ref(key), as_key(all->len));
        g_array_append_vals(all, sharers, 1);
    }
    return GPOINTER_TO_UINT(g_hash_table_lookup(numbers, key));
}

static void store(HeapGraph *graph, const Vertex *vertices, uint32_t count, const uint8_t *interest,
                  uint64_t *allowance) {
    g_autoptr(GHashTable) numbers =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    graph->sharers = g_array_new(false, false, sizeof(Sharers));
    for (uint32_t v = 1; v < count; v++) {
        if (vertices[v].dominator == vertices[v].ancestor)
            continue;
        HeapNode *node = &heap_graph_nodes(graph)[vertices[v].best];
        node->fields_left = 0;
        node->parent = vertices[vertices[v].dominator].best;
        Sharers sharers;
        if (find_sharers(graph, vertices, v, interest, &sharers) &&
            graph->sharers->len < MAX_SHARERS &&
            big_array_reserve(&graph->shared, (graph->shared_count + 1) * sizeof(SharedNode),
                              allowance))
            ((SharedNode *)graph->shared.data)[graph->shared_count++] =
                (SharedNode){vertices[v].best, number_sharers(graph->sharers, numbers, &sharers)};
    }
}

bool heap_graph_find_dominators(HeapGraph *graph, const uint8_t *interest, uint64_t *allowance) {
    if (graph->edge_count == 0)
        return true;
    BigArray ranks = {0};
    BigArray vertices = {0};
    bool has_room =
        graph->edge_count < NONE &&
        big_array_reserve(&ranks, (graph->node_count / 64 + 1) * sizeof(RankWord), allowance);
    uint32_t count = has_room && ranks.data ? choose_nodes(graph, ranks.data) : 0;
    has_room = count > 0 && big_array_reserve(&vertices, count * sizeof(Vertex), allowance) &&
               vertices.data;
    if (has_room) {
        load(graph, ranks.data, vertices.data);
        solve(vertices.data, count, graph->edges.data);
        note_routes(graph, ranks.data, interest, vertices.data);
        store(graph, vertices.data, count, interest, allowance);
    }
    big_array_clear(&ranks, allowance);
    big_array_clear(&vertices, allowance);
    big_array_clear(&graph->edges, allowance);
    graph->edge_count = 0;
    return has_room;
}
