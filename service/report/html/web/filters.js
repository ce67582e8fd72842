// The controls for activity, phase and rank. They offer only what the run has.

const ACTIVITY_LABELS = ["Compute", "Communication", "Copies", "Idle", "All"];

/** `options` are [value, label]. */
function bindSelect(id, options, onChange) {
  const option = ([value, label]) => withAttributes(el("option", label), { value });
  const select = fill(byId(id), options.map(option));
  select.parentElement.hidden = options.length < 2;
  select.addEventListener("change", () => onChange(select.value));
}

class Filters {
  constructor(run, address) {
    Object.assign(this, { run, address });
    const present = new Set(run.costs.activity);
    const activities = ACTIVITIES.filter((_, i) => i === 0 || present.has(i));
    this.activities = activities.length > 1 ? [...activities, "all"] : activities;
    const phases = distinct(
      run.costs.phase.filter((_, cost) => run.timesOf(run.scopes[0]).ns[cost]),
    );
    const known = PHASES.filter((_, i) => i > 0 && phases.includes(i));
    this.phases = known.length > 0 && phases.includes(0) ? [...known, "other"] : known;

    const set = (name) => (value) => address.go({ [name]: value, span: "" });
    const choice = (activity) => {
      const input = withAttributes(el("input"), {
        type: "radio",
        name: "activity",
        value: activity,
      });
      input.addEventListener("change", () => set("activity")(activity));
      const label = ACTIVITY_LABELS.at(ACTIVITIES.indexOf(activity));
      return el(`label.${activity}`, input, el("span", label), el("b"));
    };
    fill(byId("activities"), this.activities.map(choice)).hidden = this.activities.length < 2;
    const all = ["", "All"];
    bindSelect(
      "phase",
      [all, ...this.phases.map((phase) => [phase, capitalized(phase)])],
      set("phase"),
    );
    const ranks = run.scopes.slice(1).map(({ rank }) => [rank, String(rank)]);
    bindSelect("rank", [all, ...ranks], set("rank"));
  }

  /** The arguments of a `View`, after the run. */
  read() {
    const { address, run } = this;
    const among = (known, name) => known.find((value) => value === address.get(name));
    return [
      run.scopes.find(({ rank }) => String(rank) === address.get("rank")) ?? run.scopes[0],
      among(this.activities, "activity") ?? "compute",
      among(this.phases, "phase") ?? "",
    ];
  }

  show({ view }) {
    for (const input of byId("activities").querySelectorAll("input")) {
      const ns = view.activityNs[ACTIVITIES.indexOf(input.value)] ?? sum(view.activityNs, (n) => n);
      input.checked = input.value === view.activity;
      fill(input.parentElement.lastChild, [duration(ns)]);
    }
    byId("phase").value = view.phase;
    byId("rank").value = view.scope.rank ?? "";
    const { steps, rankCount } = view.scope.summary?.input ?? this.run.input;
    const ranks = view.scope.rank === undefined && rankCount > 1 && `${number(rankCount)} ranks`;
    const whole = `Sums over the whole recording${steps ? ` (${steps})` : ""}`;
    fill(byId("scope"), [this.run.isTimed && (ranks ? `${whole} and ${ranks}` : whole)]);
  }
}
