//! Programs with pointers, structs, `static` variables and variables at file scope.
//!
//! Some are other generated programs, respelled. The others walk, swap and overlay, with near misses in which two
//! pointers lead into one array.

use super::{Generator, Type};

/// Both arrays hold three planes of `n` rows of `m`, and some more for an offset.
const SIGNATURE: &str = "int n, int m, int steps, TYPE a[3 * n * m + 6], TYPE b[3 * n * m + 6]";
/// The rest of what the statements use, as parameters or at file scope.
const PARAMETERS: &str = ", int by, TYPE sums[n + 1]";
const GLOBALS: &str = "int by; // global\nTYPE sums[41]; // global\n";

const DEFINITIONS: &str = "#include <string.h>
typedef struct { TYPE x, y, z; } triple;
struct plane { int rows, columns; TYPE *cells; };
static void trade(TYPE **p, TYPE **q) { TYPE *t = *p; *p = *q; *q = t; }
static TYPE *row_of(const struct plane *p, int i) { return p->cells + i * p->columns; }
static triple turn(triple t) { return (triple){t.y, t.z, (TYPE)(t.x + 1)}; }
";

/// `$0` is read and `$1` written, each as one plane. `$2` is an operator on what is written.
const STATEMENTS: [&str; 16] = [
    "const TYPE *p = $0; TYPE *q = $1; for (int k = n * m; k > 0; k--) { *q++ $2 *p++; }",
    "TYPE *q = $1 + n * m; for (const TYPE *p = $0, *end = p + n * m; p != end; ++p) { *--q $2 *p; }",
    "const TYPE *p; TYPE *q = $1; int i; for (i = 0; i < n; i++) { for (p = $0 + i * m; p < $0 + (i + 1) * m;) { *q++ $2 *p++; } }",
    "const TYPE *p = $0; TYPE *q = $1; int left = n; while (left--) { for (int j = 1; j < m; j++) { q[j] $2 p[j - 1]; } p += m; q += m; }",
    "const TYPE *p = $0; TYPE *q = $1; for (int k = 0; k < n * m; k++, p++) { if (*p > 4) { *q++ $2 *p; } }",
    "TYPE (*p)[m + 0] = (TYPE (*)[m])($0), (*q)[n] = (void *)($1); for (int i = 0; i < n; i++) { for (int j = 0; j < m; j++) { q[j][i] $2 p[i][j]; } }",
    "struct plane p = {n, m, $0}, q = p; q.cells = $1; for (int i = 1; i < p.rows; i++) { TYPE *r = row_of(&q, i); for (int j = 0; j < q.columns; j++) { r[j] $2 row_of(&p, i - 1)[j]; } }",
    "TYPE *p = $0, *q = $1; for (int t = 0; t < steps; t++) { for (int k = 1; k < n * m; k++) { q[k] = p[k - 1] + 1; } trade(&p, &q); } for (int i = 0; i < n; i++) { sums[i] $2 p[i * m]; }",
    "TYPE *p[3] = {$0, $1, b + 2 * n * m + 6}; for (int t = 0; t < steps; t++) { for (int k = 0; k < n * m; k++) { p[(t + 1) % 3][k] = p[t % 3][n * m - 1 - k] + 1; } }",
    "TYPE *p = $0, *q = $1, *r; int t = 0; while (t++ < steps && sums[0] < 7) { for (int k = 0; k < n * m; k++) { q[k] = p[k] + 1; } sums[0] += 2; r = p, p = q, q = r; } *p $2 1;",
    "const triple *p = (const triple *)($0); triple *q = (triple *)($1); for (int k = 0; k < n * m / 3; k++) { q[k] = turn(p[k]); q[k].y $2 p[k].x; }",
    "struct { TYPE value; int at; } *own = malloc(n * m * sizeof *own); for (int k = 0; k < n * m; k++) { own[k].value = ($0)[k]; own[k].at = n * m - 1 - k; } for (int k = 0; k < n * m; k++) { ($1)[k] $2 own[own[k].at].value; } free(own);",
    "TYPE **rows = malloc(n * sizeof *rows); static int i, j; for (i = 0; i < n; i++) { rows[i] = calloc(m, sizeof(TYPE)); memcpy(rows[i], $0 + i * m, m / 2 * sizeof(TYPE)); } for (i = 0; i < n; i++) { for (j = 0; j < m; j++) { ($1)[i * m + j] $2 rows[n - 1 - i][j]; } }",
    "memmove($1, $0, n * m * sizeof(TYPE)); memset($0, 0, sizeof(TYPE) * m);",
    "for (int i = 0; i < n; i++) { const TYPE *best = NULL, *p = $0 + i * m; for (int j = 0; j < m; j++, p++) { if (!best || *p > *best) { best = p; } } sums[i] $2 best ? best - ($0) - i * m : 9; }",
    "const TYPE *extra = by ? $0 : NULL; for (int k = 0; k < n * m; k++) { TYPE *q = k % 3 ? $1 : a + 2 * n * m + 6; q[k] $2 extra ? extra[k] : 1; }",
];

impl Generator {
    /// The text after the flags.
    pub(super) fn with_pointers(&mut self) -> String {
        self.topics.insert("pointers");
        let ty: Type = self.pick(&["int", "float", "double", "uint8_t", "unsigned"]);
        let mut text = String::new();
        for sizes in [[1, 1], [3, 4], [40, 70]] {
            let [n, m] = sizes.map(|most| 1 + self.below(most));
            let (steps, by) = (self.below(5), self.below(4));
            text += &format!("// case: n={n} m={m} steps={steps} by={by} a=0..9 b=0..9 sums=0..3\n");
        }
        let has_globals = self.chance(40);
        self.topics.extend(has_globals.then_some("globals"));
        text += &match has_globals {
            // A launcher takes only the variables that are used.
            true => format!("{GLOBALS}{DEFINITIONS}\nvoid generated({SIGNATURE}) {{\n    sums[n] += by;\n"),
            false => format!("{DEFINITIONS}\nvoid generated({SIGNATURE}{PARAMETERS}) {{\n"),
        };
        for _ in 0..=self.below(3) {
            let from = self.pick(&["a", "b", "a + n * m", "a + 3"]);
            let to = match self.bends() || self.chance(20) {
                true => self.spell("$0  |  $0 + 1  |  $0 + by  |  $0 + m  |  (by & 1 ? a : b)", &[from]),
                false => self.pick(if from == "b" { &["a", "b + n * m"] } else { &["b", "b + by"] }).into(),
            };
            let (statement, operator) = (self.pick(&STATEMENTS), self.pick(&["=", "=", "+="]));
            let has_struct = ["struct", "triple"].iter().any(|word| statement.contains(word));
            self.topics.extend(has_struct.then_some("structs"));
            text += &format!("    {{\n        {}\n    }}\n", self.spell(statement, &[from, &to, operator]));
        }
        (text + "}\n").replace("TYPE", ty)
    }

    /// The body in a helper that gets its arguments in a struct, with some subscripts as arithmetic on pointers.
    pub(super) fn through_a_struct(&mut self, parameters: &[String]) -> (String, String) {
        self.topics.extend(["pointers", "structs"]);
        let (mut fields, mut locals, mut names, mut body) =
            (String::new(), String::new(), Vec::new(), self.body.clone());
        for parameter in parameters {
            let (declared, extents) = parameter.split_at(parameter.find('[').unwrap_or(parameter.len()));
            let (ty, name) = declared.rsplit_once(' ').unwrap();
            names.push(name);
            if extents.is_empty() {
                fields += &format!(" {declared};");
                locals += &format!("    {declared} = passed->{name};\n");
                continue;
            }
            let rows = &extents[closing(extents) + 1..];
            fields += &format!(" {ty} *{name};");
            locals += &format!("    {ty} (*{name}){rows} = ({ty} (*){rows})passed->{name};\n");
            body = self.without_subscripts(&body, name);
        }
        let values: Vec<_> = parameters
            .iter()
            .zip(names)
            .map(|(it, name)| if it.contains('[') { format!("(void *){name}") } else { name.into() })
            .collect();
        let helper = format!(
            "struct arguments {{{fields} }};\nstatic void work(const struct arguments *passed) {{\n{locals}{body}}}\n"
        );
        (helper, format!("    work(&(struct arguments){{{}}});\n", values.join(", ")))
    }

    fn without_subscripts(&mut self, text: &str, array: &str) -> String {
        let Some((before, rest)) = text.split_once(&format!("{array}[")) else { return text.into() };
        let bracketed = format!("[{rest}");
        let (index, after) = (&bracketed[1..closing(&bracketed)], &bracketed[closing(&bracketed) + 1..]);
        let is_whole_name = !before.ends_with(|c: char| c.is_alphanumeric() || c == '_');
        let spellings =
            if is_whole_name { "$0[$1]  |  (*($0 + ($1)))  |  ($0 + 1 + ($1))[-1]  |  (&$0[$1])[0]" } else { "$0[$1]" };
        let own = self.spell(spellings, &[array, index]);
        format!("{before}{own}{}", self.without_subscripts(after, array))
    }
}

/// Where the bracket that the text starts with closes.
fn closing(text: &str) -> usize {
    let mut depth = 0;
    let closes = |c: char| {
        depth += i32::from(c == '[') - i32::from(c == ']');
        depth == 0
    };
    text.find(closes).unwrap()
}
