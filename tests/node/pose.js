// Prints where three.js puts each mesh's vertices, by node index.
// The input is a list of {path, poses}, and a pose is a list of [clip number, seconds, weight].
import { readFileSync } from "node:fs";
import { AnimationMixer, LoopOnce, Vector3 } from "three";
import { MeshoptDecoder } from "three/addons/libs/meshopt_decoder.module.js";
import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js";

const loader = new GLTFLoader().setMeshoptDecoder(MeshoptDecoder);
loader.register(() => ({ name: "no_textures", loadTexture: async () => null }));

function verticesByNode(gltf) {
    const found = {};
    gltf.scene.updateMatrixWorld(true);
    gltf.scene.traverse((mesh) => {
        if (!mesh.isMesh) return;
        const node = gltf.parser.associations.get(mesh).nodes ?? gltf.parser.associations.get(mesh.parent).nodes;
        for (let index = 0; index < mesh.geometry.attributes.position.count; ++index) {
            const vertex = mesh.getVertexPosition(index, new Vector3()).applyMatrix4(mesh.matrixWorld);
            (found[node] ??= []).push(vertex.toArray());
        }
    });
    return found;
}

function posed(gltf, layers) {
    const mixer = new AnimationMixer(gltf.scene);
    for (const [clip, seconds, weight] of layers) {
        const action = mixer.clipAction(gltf.animations[clip].clone()).setLoop(LoopOnce).play();
        Object.assign(action, { time: seconds, weight, clampWhenFinished: true });
    }
    mixer.update(0);
    const vertices = verticesByNode(gltf);
    mixer.stopAllAction();
    return vertices;
}

const results = [];
for (const { path, poses } of JSON.parse(readFileSync(0, "utf8"))) {
    const gltf = await loader.parseAsync(new Uint8Array(readFileSync(path)).buffer, "");
    results.push(poses.map((layers) => posed(gltf, layers)));
}
console.log(JSON.stringify(results));
