"""How time grows with the work."""

from matplotlib.figure import Figure

COLUMNS = 3


def draw_scaling(groups, path):
    scaling = {name: rows for name, rows in groups.items() if all(row.get("amount") for row in rows)}
    if not scaling:
        return
    lines = -(-len(scaling) // COLUMNS)
    figure = Figure((4.5 * COLUMNS, 3.6 * lines), layout="constrained")
    for number, (name, rows) in enumerate(scaling.items(), 1):
        axis = figure.add_subplot(lines, COLUMNS, number, xscale="log", yscale="log", title=name, ylabel="median ms")
        for color, line in enumerate(dict.fromkeys(row.get("line", "") for row in rows)):
            own = [row for row in rows if row.get("line", "") == line]
            for key, who, style in (("median_ms", "engine", "o-"), ("peer_ms", "peer", "x--")):
                if key in own[0]:
                    values = zip(*((row["amount"], row[key]) for row in own), strict=True)
                    axis.plot(*values, style, color=f"C{color}", label=f"{who} {line}")
        axis.legend(fontsize=8)
    figure.savefig(path, dpi=90)
