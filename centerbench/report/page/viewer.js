// An orthographic view of line segments. A 2D canvas is enough, and needs neither WebGL nor a library.
(() => {
  const scenes = JSON.parse(document.getElementById("scenes").textContent);
  const chooser = document.getElementById("scene");
  const layers = [...document.querySelectorAll("#layers input")];
  const canvas = document.getElementById("view");
  const pen = canvas.getContext("2d");
  const FULL_SCALE = 32767;
  let [yaw, pitch, zoom] = [0.5, 0.3, 1];
  let segments = {};

  function load() {
    const decode = (text) => new Int16Array(Uint8Array.from(atob(text), (c) => c.charCodeAt(0)).buffer);
    const scene = scenes[chooser.selectedIndex];
    segments = Object.fromEntries(Object.entries(scene).map(([name, text]) => [name, decode(text)]));
    for (const layer of layers) layer.parentElement.hidden = !(layer.value in scene);
    draw();
  }

  function draw() {
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = canvas.clientHeight * devicePixelRatio;
    const scale = (0.48 * zoom * Math.min(canvas.width, canvas.height)) / FULL_SCALE;
    const [cosYaw, sinYaw, cosPitch, sinPitch] = [Math.cos(yaw), Math.sin(yaw), Math.cos(pitch), Math.sin(pitch)];
    // Unturned, this is the view from the front in LPS: x to the right, z up, y away from the eye.
    const project = (x, y, z) => [
      canvas.width / 2 + scale * (x * cosYaw - y * sinYaw),
      canvas.height / 2 - scale * (z * cosPitch + (x * sinYaw + y * cosYaw) * sinPitch),
    ];
    pen.lineWidth = 1.8 * devicePixelRatio;
    pen.lineCap = "round";
    for (const layer of layers.filter((layer) => layer.checked)) {
      const ends = segments[layer.value] ?? [];
      pen.strokeStyle = layer.dataset.color;
      pen.beginPath();
      for (let i = 0; i < ends.length; i += 6) {
        const [x, y] = project(ends[i], ends[i + 1], ends[i + 2]);
        pen.moveTo(x + 0.01, y); // a lone point has no length, and would not be drawn
        pen.lineTo(...project(ends[i + 3], ends[i + 4], ends[i + 5]));
      }
      pen.stroke();
    }
  }

  function move(right, down, closer = 0) {
    yaw += right;
    pitch = Math.max(-Math.PI / 2, Math.min(Math.PI / 2, pitch + down));
    zoom = Math.max(0.2, Math.min(50, zoom * Math.exp(closer)));
    draw();
  }

  const KEYS = {
    ArrowLeft: [-0.1, 0], ArrowRight: [0.1, 0], ArrowUp: [0, -0.1], ArrowDown: [0, 0.1],
    "+": [0, 0, 0.2], "=": [0, 0, 0.2], "-": [0, 0, -0.2],
  };
  canvas.addEventListener("keydown", (event) => {
    if (!(event.key in KEYS) || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    move(...KEYS[event.key]);
  });
  canvas.addEventListener("wheel", (event) => {
    if (document.activeElement !== canvas) return; // until it is clicked, the wheel scrolls the page
    event.preventDefault();
    move(0, 0, -0.15 * Math.sign(event.deltaY));
  });
  canvas.addEventListener("pointerdown", (event) => canvas.setPointerCapture(event.pointerId));
  canvas.addEventListener("pointermove", (event) => {
    if (canvas.hasPointerCapture(event.pointerId)) move(event.movementX / 150, event.movementY / 150);
  });
  chooser.addEventListener("change", load);
  for (const layer of layers) layer.addEventListener("change", draw);
  addEventListener("resize", draw);
  load();
})();
