package ai.lutra.sample

import android.Manifest
import android.os.Bundle
import android.os.Handler
import android.os.HandlerThread
import android.util.Size
import android.view.Surface
import android.view.SurfaceHolder
import android.view.SurfaceView
import androidx.activity.ComponentActivity
import androidx.activity.result.contract.ActivityResultContracts.RequestPermission
import androidx.camera.core.CameraSelector
import androidx.camera.core.Preview
import androidx.camera.core.SurfaceRequest
import androidx.camera.lifecycle.ProcessCameraProvider
import androidx.core.content.ContextCompat
import java.util.concurrent.Executor
import java.util.concurrent.FutureTask

/** Shows the back camera's frames, graded. */
class PreviewActivity : ComponentActivity(), SurfaceHolder.Callback {
    private val preview = Preview.Builder().build()
    private val thread = HandlerThread("grader").apply { start() }
    private val handler = Handler(thread.looper)
    private val worker = Executor { handler.post(it) }
    private val mainThread by lazy { ContextCompat.getMainExecutor(this) }
    private var onResized: (() -> Unit)? = null

    /** Only the worker touches it. */
    private var grader: Grader? = null

    override fun onCreate(savedInstanceState: Bundle?) {
        super.onCreate(savedInstanceState)
        SurfaceView(this).also(::setContentView).holder.addCallback(this)
        registerForActivityResult(RequestPermission()) { granted -> if (granted) start() else finish() }
            .launch(Manifest.permission.CAMERA)
    }

    private fun start() {
        val provider = ProcessCameraProvider.getInstance(this)
        provider.addListener(
            { provider.get().bindToLifecycle(this, CameraSelector.DEFAULT_BACK_CAMERA, preview) },
            mainThread,
        )
    }

    override fun surfaceCreated(holder: SurfaceHolder) {
        preview.setSurfaceProvider(mainThread) { request ->
            request.setTransformationInfoListener(mainThread) { info ->
                request.clearTransformationInfoListener()
                connect(request, info.rotationDegrees, holder)
            }
        }
    }

    /** The screen's buffers take the size of the upright picture, and Android scales them. */
    private fun connect(request: SurfaceRequest, degrees: Int, holder: SurfaceHolder) {
        val size = request.resolution
        val upright = if (degrees % 180 == 0) size else Size(size.height, size.width)
        onResized = {
            if (holder.surfaceFrame.run { Size(width(), height()) } == upright) {
                onResized = null
                worker.execute { draw(request, degrees, holder.surface) }
            }
        }
        holder.setFixedSize(upright.width, upright.height)
        onResized?.invoke()
    }

    private fun draw(request: SurfaceRequest, degrees: Int, screen: Surface) {
        grader?.stop()
        val cube = assets.open("dusk.cube").use { it.readBytes() }
        val made = Grader(cube, cacheDir, request.resolution, degrees, screen, handler)
        grader = made
        request.provideSurface(made.input, worker) { made.close() }
    }

    override fun surfaceChanged(holder: SurfaceHolder, format: Int, width: Int, height: Int) {
        onResized?.invoke()
    }

    /** Nothing may draw on the Surface once this returns. */
    override fun surfaceDestroyed(holder: SurfaceHolder) {
        onResized = null
        preview.setSurfaceProvider(mainThread, null)
        FutureTask { grader?.stop() }.also(worker::execute).get()
    }

    override fun onDestroy() {
        thread.quitSafely()
        super.onDestroy()
    }
}
