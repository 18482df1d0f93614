const stills = JSON.parse(document.getElementById("stills").textContent);
const slider = document.getElementById("slider");
const button = document.getElementById("play");
const frameCount = Number(slider.dataset.frames);
let timer = null;

function show(index) {
  const still = stills[index];
  slider.value = index;
  document.getElementById("still").src = still.image;
  document.getElementById("caption").textContent =
    `${still.name} · ${still.time.toFixed(1)} s · ${still.objects} objects`;
  document.body.style.setProperty("--cursor", `${(100 * still.number) / frameCount}%`);
}

slider.addEventListener("input", () => show(Number(slider.value)));
button.addEventListener("click", () => {
  clearInterval(timer);
  timer = timer ? null : setInterval(() => show((Number(slider.value) + 1) % stills.length), 140);
  button.textContent = timer ? "Pause" : "Play";
});
for (const lane of document.querySelectorAll(".lane")) {
  lane.addEventListener("click", (event) => {
    const share = (event.clientX - lane.getBoundingClientRect().left) / lane.clientWidth;
    show(Math.min(Math.floor(share * stills.length), stills.length - 1));
  });
}
show(0);
